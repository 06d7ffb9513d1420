//! What the viewer's two programs share. The `page` lays out figures that the `worker` gets from the engine.

pub mod mailbox;
pub mod protocol;
