//! Model files, through the `cotangent` command and the dynamic API.

mod api;
mod arrays;
mod command;
mod conventions;
mod data;
mod derivatives;
pub mod harness;
mod loops;
mod manual;
mod products;
mod rejected;
mod scalars;
mod sizes;
mod syntax;
