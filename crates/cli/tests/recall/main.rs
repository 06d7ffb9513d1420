//! `ctxscope recall` and the decoder under it. They are a target of their own, since they need Burn.

mod command;
mod decoder;
mod endpoint;
mod local;
mod oracle;
mod server;
mod tiny_model;
