//! tch on the PyTorch wheel. Without `keep`, the linker drops CUDA and `has_cudart` is false.

fn main() {
    let sum = tch::Tensor::from_slice(&[1, 2, 3]).sum(tch::Kind::Int).int64_value(&[]);
    println!("sum {sum}, has_cudart {}", tch::utils::has_cudart());
}
