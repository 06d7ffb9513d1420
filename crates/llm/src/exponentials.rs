//! SiLU and softmax. Burn's CPU backend takes each exponential alone, so there they are done four at a time.

use burn::tensor::activation::{silu, softmax};
use burn::tensor::{Device, Tensor};
use wide::f32x4;

fn is_on_cpu<const D: usize>(x: &Tensor<D>) -> bool {
    x.device() == Device::flex()
}

fn on_cpu<const D: usize>(x: Tensor<D>, change: impl FnOnce(&mut [f32])) -> Tensor<D> {
    let mut data = x.into_data();
    change(data.as_mut_slice().expect("it is of f32"));
    Tensor::from_data(data, &Device::flex())
}

fn each_four(values: &mut [f32], padding: f32, mut change: impl FnMut(f32x4) -> f32x4) {
    let (fours, rest) = values.as_chunks_mut();
    fours.iter_mut().for_each(|four| *four = change(f32x4::from_array(*four)).to_array());
    let last =
        change(f32x4::from_array(std::array::from_fn(|index| rest.get(index).copied().unwrap_or(padding))));
    rest.copy_from_slice(&last.to_array()[..rest.len()]);
}

/// Beyond these `exp` leaves the normal numbers, and a CPU is slow on the others.
fn exp(x: f32x4) -> f32x4 {
    x.fast_max(f32x4::splat(-60.0)).fast_min(f32x4::splat(60.0)).exp()
}

pub fn swish(x: Tensor<2>) -> Tensor<2> {
    if !is_on_cpu(&x) {
        return silu(x);
    }
    on_cpu(x, |values| each_four(values, 0.0, |x| x / (exp(-x) + 1.0)))
}

/// Over the last dimension.
pub fn shares(scores: Tensor<3>) -> Tensor<3> {
    if !is_on_cpu(&scores) {
        return softmax(scores, 2);
    }
    let width = scores.dims()[2];
    let row = |row: &mut [f32]| {
        let (mut most, mut sum) = (f32x4::splat(f32::MIN), f32x4::ZERO);
        each_four(row, f32::MIN, |x| (x, most = most.fast_max(x)).0);
        let most = most.to_array().into_iter().fold(f32::MIN, f32::max);
        each_four(row, f32::MIN, |x| {
            let weight = exp(x - most);
            sum += weight;
            weight
        });
        let scale = sum.reduce_add().recip();
        each_four(row, 0.0, |x| x * scale);
    };
    on_cpu(scores, |values| values.chunks_mut(width).for_each(row))
}
