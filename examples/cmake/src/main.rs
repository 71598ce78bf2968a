unsafe extern "C" {
    safe fn scale(value: &mut f32) -> i32;
}

fn main() {
    let mut value = 21.0;
    match scale(&mut value) {
        0 => println!("the GPU says {value}"),
        error => println!("there is no GPU to use (CUDA error {error})"),
    }
}
