fn main() {
    let installed = cmake::build("native");
    println!("cargo::rerun-if-changed=native");
    println!("cargo::rustc-link-search=native={}/lib", installed.display());
    println!("cargo::rustc-link-lib=static=scale");

    // Like many crates, it expects NVIDIA's toolkit in the usual place.
    println!("cargo::rustc-link-search=native=/usr/local/cuda/lib64");
    println!("cargo::rustc-link-lib=cudart");
    println!("cargo::rustc-link-lib=stdc++");
}
