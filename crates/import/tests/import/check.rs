//! What must hold for every format.

use ctxscope_core::source::InMemory;
use ctxscope_core::{Transcript, Usage};
use ctxscope_fixtures::json_lines;
use ctxscope_fixtures::samples::{self, Content, Sample};

use crate::imported::{Imported, read, try_read};

/// The named sample is read as its snapshot shows, and with the calls and bills that all samples share.
pub fn sample(name: &str) {
    let sample = samples::named(name);
    let clean = any_log(&sample);
    assert_eq!(clean.threads(), ["main", "main"]);
    let (bill, output) = if sample.has_usage { ([2, 4_200, 1_920, 0], 40) } else { ([2, 0, 0, 0], 0) };
    assert_eq!((clean.bill(), clean.total(|usage| usage.output_tokens)), (bill, output));
    let holds = |number, words: &str| clean.window(number).iter().any(|text| text.contains(words));
    assert_eq!([1, 2].map(|number| holds(number, samples::QUESTION)), [true, true]);
    assert_eq!([1, 2].map(|number| holds(number, &samples::result())), [false, true]);
}

/// A log is recognised without its name, matches its snapshot however it was saved, has the same bills when only
/// they are read, and is not taken for whole when it is cut off.
pub fn any_log(sample: &Sample) -> Imported {
    let saved = sample.saved();
    let clean = read(&saved);
    assert_eq!(clean.transcript.format, sample.format);
    assert_eq!(clean.transcript.files[0].skipped, []);
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(sample.name.to_lowercase().replace(',', "").replace(' ', "-"), clean.dump());
    });

    for (index, layout) in other_layouts(sample).into_iter().enumerate() {
        let again = read(layout);
        assert_eq!(again.dump(), clean.dump(), "layout {index}");
        assert_eq!(again.transcript.files[0].skipped, [], "layout {index}");
    }

    let only_bills = ctxscope_import::import_bills(&InMemory::single(saved.as_bytes())).unwrap();
    assert_eq!(bills(&only_bills), bills(&clean.transcript));

    let complaint = match try_read(&[("log", saved[..saved.len() - 25].to_owned())]) {
        Ok(cut) => format!("{:?}", cut.transcript.files[0]),
        Err(error) => error.message,
    };
    assert!(complaint.contains("cut off") || complaint.contains("unexpected shape"), "{complaint}");
    clean
}

fn other_layouts(sample: &Sample) -> Vec<String> {
    let mut layouts = vec![format!("\u{feff}{}", sample.pretty().replace('\n', "\r\n"))];
    if let Content::Lines(lines) = &sample.content {
        layouts.push(sample.saved().replace('\n', ""));
        layouts.push(json_lines(lines.iter().flat_map(|line| [line, line])));
    }
    layouts
}

fn bills(transcript: &Transcript) -> Vec<Option<Usage>> {
    transcript.calls.iter().map(|call| call.usage).collect()
}
