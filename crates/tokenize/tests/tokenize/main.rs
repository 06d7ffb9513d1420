mod requests;
mod text;
mod transcripts;
