//! Statements in model files.
