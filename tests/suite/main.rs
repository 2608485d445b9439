//! The integration tests, in one binary because each link is slow.

mod api;
