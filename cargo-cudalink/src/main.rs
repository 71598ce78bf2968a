fn main() -> std::process::ExitCode {
    cargo_cudalink::commands::main()
}
