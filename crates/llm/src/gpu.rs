//! The GPU, which after a fault goes on giving wrong results without failing.

use std::sync::OnceLock;

use burn::tensor::Device;

use crate::config::Result;

static FAILURE: OnceLock<String> = OnceLock::new();

/// The first thing that went wrong on it.
pub fn gpu_failure() -> Option<&'static str> {
    FAILURE.get().map(String::as_str)
}

#[cfg(feature = "webgpu")]
pub async fn open() -> Result<Device> {
    use burn::tensor::wgpu::wgpu;

    let opening = Device::wgpu_options().init_with_setup_async();
    let (device, setup) = opening.await.map_err(|error| format!("The GPU cannot be used: {error}"))?;
    setup.device.set_device_lost_callback(|_, message| {
        FAILURE.get_or_init(|| format!("The GPU was lost: {message}"));
    });
    setup.device.on_uncaptured_error(std::sync::Arc::new(|error: wgpu::Error| {
        FAILURE.get_or_init(|| format!("The GPU failed: {error}"));
    }));
    Ok(device)
}

#[cfg(not(feature = "webgpu"))]
pub async fn open() -> Result<Device> {
    Err("This build runs models on the CPU only.".into())
}

/// What was read from a device, unless the GPU has failed meanwhile.
pub fn checked<T>(read: std::result::Result<T, impl std::fmt::Display>) -> Result<T> {
    match gpu_failure() {
        Some(failure) => Err(failure.into()),
        None => read.map_err(|error| format!("The GPU failed: {error}")),
    }
}
