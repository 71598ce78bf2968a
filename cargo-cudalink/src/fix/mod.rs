//! `fix`: giving a built file the search path that it lacks.

pub mod edit;
mod patchelf;
pub mod repair;
pub mod resolve;
