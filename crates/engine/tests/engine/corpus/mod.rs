//! Real transcripts and billed requests. They are no part of the project, so these tests run only beside `../shared`.

mod billed_requests;
mod other_formats;
mod reading;
mod sessions;
mod wire_logs;
