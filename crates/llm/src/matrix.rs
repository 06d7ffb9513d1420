//! A layer's weights, and the product with them, which is nine tenths of the work.

use burn::tensor::{Device, Tensor, TensorData};
use wide::f32x4;

/// A tile of the product is this many tokens by this many outputs. A larger one spills WebAssembly's registers.
const TOKENS: usize = 4;
const OUTPUTS: usize = 8;

#[expect(clippy::large_enum_variant, reason = "a model has a few hundred, all of one kind")]
pub enum Matrix {
    /// [out, in]
    OnGpu(Tensor<2>),
    /// For each 8 outputs, their weights for each input in turn. Burn's CPU product rearranges its operands on every
    /// call and works through strides, which takes half as long again.
    Packed { weights: Vec<[f32x4; 2]>, outputs: usize },
}

impl Matrix {
    pub fn new(values: Vec<f32>, [outputs, inputs]: [usize; 2], device: &Device) -> Self {
        if *device != Device::flex() {
            return Self::OnGpu(Tensor::from_data(TensorData::new(values, [outputs, inputs]), device));
        }
        let mut weights = Vec::with_capacity(outputs.div_ceil(OUTPUTS) * inputs);
        for rows in values.chunks(OUTPUTS * inputs) {
            let four = |at: usize| {
                f32x4::from_array([0, 1, 2, 3].map(|row| *rows.get(at + row * inputs).unwrap_or(&0.0)))
            };
            weights.extend((0..inputs).map(|input| [four(input), four(input + 4 * inputs)]));
        }
        Self::Packed { weights, outputs }
    }

    /// From [T, in] to [T, out].
    pub fn times(&self, x: Tensor<2>) -> Tensor<2> {
        match *self {
            Self::OnGpu(ref weights) => x.matmul(weights.clone().transpose()),
            Self::Packed { ref weights, outputs } => {
                let ([count, inputs], data) = (x.dims(), x.into_data());
                let product = product(data.as_slice().expect("it is of f32"), inputs, weights, outputs);
                Tensor::from_data(TensorData::new(product, [count, outputs]), &Device::flex())
            }
        }
    }
}

fn product(x: &[f32], inputs: usize, weights: &[[f32x4; 2]], outputs: usize) -> Vec<f32> {
    let groups = x.chunks_exact(TOKENS * inputs);
    let singles: &[[f32; 1]] = groups.remainder().as_chunks().0;
    let mut grouped: Vec<[f32; TOKENS]> = Vec::with_capacity(groups.len() * inputs);
    for rows in groups {
        grouped.extend((0..inputs).map(|input| std::array::from_fn(|row| rows[row * inputs + input])));
    }
    let mut product = vec![0.0; x.len() / inputs * outputs];
    let (of_groups, of_singles) = product.split_at_mut(grouped.len() / inputs * TOKENS * outputs);
    for (panel, first) in weights.chunks(inputs).zip((0..).step_by(OUTPUTS)) {
        tiles(&grouped, panel, of_groups, first, outputs);
        tiles(singles, panel, of_singles, first, outputs);
    }
    product
}

/// Fills 8 columns of the product, from the `first`, `ROWS` tokens at a time.
#[inline(never)]
fn tiles<const ROWS: usize>(
    x: &[[f32; ROWS]],
    panel: &[[f32x4; 2]],
    product: &mut [f32],
    first: usize,
    outputs: usize,
) {
    for (x, rows) in x.chunks(panel.len()).zip(product.chunks_mut(ROWS * outputs)) {
        let mut sums = [[f32x4::ZERO; 2]; ROWS];
        for (x, weights) in x.iter().zip(panel) {
            for (sums, &x) in sums.iter_mut().zip(x) {
                *sums = [0, 1].map(|half| sums[half] + weights[half] * f32x4::splat(x));
            }
        }
        for (row, sums) in rows.chunks_mut(outputs).zip(sums) {
            let sums = sums.map(f32x4::to_array);
            row[first..].iter_mut().zip(sums.as_flattened()).for_each(|(cell, sum)| *cell = *sum);
        }
    }
}
