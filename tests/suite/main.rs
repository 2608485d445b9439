//! The integration tests, in one binary because each link is slow.

mod api;
#[cfg(feature = "cli")]
mod models;
#[cfg(feature = "nuts")]
mod nuts;
mod slot;
mod trust;
