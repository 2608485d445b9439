//! `fit` and `sample`, and their files.

mod tables;
