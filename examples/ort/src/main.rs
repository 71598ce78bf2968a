//! ort on the `onnxruntime-gpu` wheel, whose CUDA provider has no search path of its own.

use ort::ep::{CUDA, ExecutionProvider};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The wheel has no plain `libonnxruntime.so`. This is the file's name, found through the rpath.
    let environment = ort::init_from(env!("CUDALINK_LIB_ONNXRUNTIME"))?.build()?;
    let mut session = ort::session::Session::builder(&environment)?;
    match CUDA::default().register(&mut session) {
        Ok(()) => println!("the CUDA provider is ready"),
        Err(error) => println!("using the CPU, after: {error}"),
    }
    Ok(())
}
