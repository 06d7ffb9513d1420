//! What the recall lab's two programs share. The `page` shows the runs that the `worker` makes.

pub mod protocol;
mod remote;

pub use remote::Remote;
