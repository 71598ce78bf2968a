//! Each task beside its peer, in one run: `cargo bench --bench peers [-- GROUP...]`.
//!
//! It needs libtree, zstd, binutils, a C++ compiler, CMake, Python and micromamba, and fetches the
//! rest.

mod building;
mod checking;
mod exec;
mod images;
mod kernels;
mod measure;
mod scaling;

type Group = fn(&measure::Bench);

fn main() {
    let groups: [(&str, Group); 6] = [
        ("checking", checking::run),
        ("images", images::run),
        ("building", building::run),
        ("exec", exec::run),
        ("scaling", scaling::run),
        ("kernels", kernels::run),
    ];
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let bench = measure::Bench::new();

    for (name, run) in groups {
        if wanted.is_empty() || wanted.iter().any(|own| own == name) {
            println!("\n{name}\n| Work | cudalink | Peer | Its time | Ratio | At most | Heap |");
            println!("|---|---|---|---|---|---|---|");
            run(&bench);
        }
    }
}
