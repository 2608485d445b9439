//! The integration tests, in one binary because each link is slow.

mod algebra;
mod api;
#[cfg(feature = "cli")]
mod densities;
mod emulator;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod export;
mod host;
#[cfg(feature = "cli")]
mod inference;
mod layers;
#[cfg(all(windows, target_env = "gnu"))]
mod mingw;
#[cfg(feature = "cli")]
mod models;
mod numerics;
#[cfg(feature = "nuts")]
mod nuts;
mod plain;
mod slot;
mod sparse;
#[cfg(feature = "cli")]
mod statements;
mod trust;
