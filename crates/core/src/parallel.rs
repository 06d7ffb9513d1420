//! Work that is spread over the cores natively, and done in order in WebAssembly.

#[cfg(not(target_family = "wasm"))]
use rayon::prelude::*;

use crate::error::Result;

/// `work` is given each chunk with the index of its first item.
pub fn try_for_each_chunk<T: Send>(
    items: &mut [T],
    size: usize,
    work: impl Fn(usize, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    #[cfg(not(target_family = "wasm"))]
    if items.len() > size {
        return items
            .par_chunks_mut(size)
            .enumerate()
            .try_for_each(|(index, chunk)| work(index * size, chunk));
    }
    items.chunks_mut(size).enumerate().try_for_each(|(index, chunk)| work(index * size, chunk))
}

/// The results are in the order of the items.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    #[cfg(not(target_family = "wasm"))]
    if items.len() > 1 {
        return items.par_iter().map(work).collect();
    }
    items.iter().map(work).collect()
}
