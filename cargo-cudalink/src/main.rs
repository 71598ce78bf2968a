fn main() -> std::process::ExitCode {
    cargo_cudalink::cli::main()
}
