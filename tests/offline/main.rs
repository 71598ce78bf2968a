//! The tests that download nothing. Where they need CUDA, they use stand-ins that `cc` compiles.

mod compatibility;
mod snapshots;
mod transcript;
