use std::sync::Arc;

use ctxscope_core::source::{FileId, Sources};
use ctxscope_core::{Error, ErrorCode, Result};
use ctxscope_engine::{File, MemoryFile, unpacked};
use ctxscope_fixtures::{ClaudeLog, gzip, text, utf16};

use crate::open::{file, report};

const WORDS: &str = "Où est la clé? 🙂\n";

fn unpack(packed: impl AsRef<[u8]>) -> Result<String> {
    unpacked(file(packed))?.text()
}

#[test]
fn gzip_and_utf_16_are_undone_alone_and_together() {
    let (little, big) = (utf16(WORDS, u16::to_le_bytes), utf16(WORDS, u16::to_be_bytes));
    for packed in [gzip(WORDS), gzip(gzip(WORDS)), gzip(&little), gzip(&big), little, big] {
        assert_eq!(unpack(packed).unwrap(), WORDS);
    }
}

#[test]
fn gzip_files_that_were_joined_are_all_read() {
    assert_eq!(unpack([gzip("one\n"), gzip("two\n")].concat()).unwrap(), "one\ntwo\n");
}

#[test]
fn zeros_that_pad_a_gzip_file_are_passed_over() {
    let padded = [gzip("one\n"), vec![0; 20_000], gzip("two\n"), vec![0; 50]].concat();
    assert_eq!(unpack(padded).unwrap(), "one\ntwo\n");
}

#[test]
fn a_plain_file_is_not_copied() {
    for content in ["", "{", WORDS] {
        let plain = file(content);
        assert!(Arc::ptr_eq(&unpacked(plain.clone()).unwrap(), &plain), "{content}");
    }
}

#[test]
fn a_third_layer_is_left_packed() {
    assert_eq!(unpacked(file(gzip(gzip(gzip(WORDS))))).unwrap().bytes().unwrap(), gzip(WORDS));
}

#[test]
fn a_gzip_that_breaks_off_keeps_its_start() {
    let mut log = ClaudeLog::default();
    for turn in 0..2_000 {
        log.user(format!("Turn {turn}"));
        log.assistant([text(&format!("Reply {turn}"))], 10_000);
    }
    let packed = gzip(log.to_string());
    let start = report(&packed[..packed.len() - 9_000]);
    assert!((501..2_000).contains(&start.totals.calls), "{}", start.totals.calls);
    assert!(start.skipped.last().unwrap().reason.contains("cut off"), "{:?}", start.skipped);
}

#[test]
fn a_gzip_that_gives_nothing_is_refused() {
    let expected = Error::new(ErrorCode::Unreadable, "log is gzip, but damaged or cut off.");
    assert_eq!(unpack(&gzip(WORDS)[..8]), Err(expected));
}

#[test]
fn a_small_file_may_unpack_to_64_mb_and_a_larger_one_to_200_times_its_size() {
    let megabyte = gzip(" ".repeat(1_000_000));
    let size = |packed: Vec<u8>| unpacked(file(packed)).map(|plain| plain.size());
    assert_eq!(size(megabyte.repeat(64)), Ok(64_000_000));
    let error = size(megabyte.repeat(70)).unwrap_err();
    assert_eq!(error.code, ErrorCode::TooLarge);
    assert!(error.message.starts_with("log unpacks to over 64 MB."), "{error}");

    let nothing = gzip("");
    let padding = nothing.repeat(400_000 / nothing.len());
    assert_eq!(size([padding, megabyte.repeat(70)].concat()), Ok(70_000_000));
}

#[test]
fn a_run_over_3_gb_is_refused_before_it_is_read() {
    struct Halves;
    impl Sources for Halves {
        fn count(&self) -> usize {
            2
        }
        fn name(&self, _: FileId) -> String {
            "log".into()
        }
        fn size(&self, _: FileId) -> u64 {
            1_500_000_001
        }
        fn read(&self, _: FileId, _: u64, _: &mut [u8]) -> Result<()> {
            panic!("it was read")
        }
    }
    let expected = Error::new(ErrorCode::TooLarge, "log is over the limit of 3 GB for one run.");
    assert_eq!(ctxscope_import::import(&Halves).unwrap_err(), expected);
}

#[test]
fn a_file_in_chunks_reads_as_one() {
    let mut chunked = MemoryFile::new("log", "");
    for chunk in ["ab", "", "c", "defg", ""] {
        chunked.append(chunk.into());
    }
    for start in 0..=7 {
        for end in start..=7 {
            let mut bytes = vec![0; end - start];
            chunked.read(start as u64, &mut bytes).unwrap();
            assert_eq!(bytes, b"abcdefg"[start..end]);
        }
    }
}
