//! Whole runs against stand-ins for the network. What needs a real model is in the CLI's `recall` tests.

mod endpoint;
mod experiments;
mod hub;
mod network;
mod provider;
mod saved;
