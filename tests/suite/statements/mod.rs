//! Statements in model files.

mod items;
mod loops;
mod places;
mod rejected;
