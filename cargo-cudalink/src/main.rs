// With the unwinder linked in, no run pays for loading libgcc_s.
#[cfg(all(target_os = "linux", target_env = "gnu", panic = "abort"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
unsafe extern "C" {}

fn main() -> std::process::ExitCode {
    cargo_cudalink::commands::main()
}
