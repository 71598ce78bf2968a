//! Reads what the audit needs from inside a file, beyond what the loader reads.
//!
//! For GPU code, [`gpu_code`] finds the fatbins, cubins and PTX in a file, and [`fatbin`] parses
//! the fatbins. Each module of GPU code becomes a [`Container`](compatibility::Container) of
//! alternatives, and [`compatibility`] decides which GPUs and drivers can run each alternative.
//! [`Modules`](modules::Modules) holds all the containers of a loaded object, with who built them.
//!
//! Each of the other files answers one question: which libraries a file declares ([`notes`]) or
//! names ([`sonames`]), whether it is a [`stub`], its [`cuda_major`], its C++ ABI ([`cxx`]), and
//! how new the [`driver_functions`] are that it calls.

pub mod compatibility;
pub mod cuda_major;
pub mod cxx;
pub mod driver_functions;
pub mod fatbin;
pub mod gpu_code;
mod loadable;
pub mod modules;
pub mod notes;
pub mod sonames;
pub mod stub;
