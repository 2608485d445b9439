//! `fit` and `sample`, and their files.
