//! candle with its `cuda` feature, from wheels alone. With no driver it falls back to the CPU.

use candle_core::{Device, Result, Tensor};

fn main() -> Result<()> {
    let device = Device::new_cuda(0).unwrap_or(Device::Cpu);
    let sum: f32 = Tensor::new(&[1f32, 2., 3.], &device)?.sum_all()?.to_scalar()?;
    println!("sum {sum} on the {}", if device.is_cuda() { "GPU" } else { "CPU" });
    Ok(())
}
