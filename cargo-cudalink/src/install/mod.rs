//! `install`: getting a matching set of NVIDIA's wheels into `CUDALINK_HOME`.

mod home;
mod installer;
mod sets;

pub use home::Home;
pub use sets::{Outcome, install};
