//! Arrays, linear algebra, equations and differential equations.
