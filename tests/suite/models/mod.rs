//! Model files, through the `cotangent` command and the dynamic API.

mod advice;
mod api;
mod arrays;
mod binding;
mod borrowed;
mod command;
mod conventions;
mod data;
mod derivatives;
pub mod harness;
mod loops;
mod manual;
mod products;
pub mod rejected;
mod scalars;
mod sizes;
mod syntax;
