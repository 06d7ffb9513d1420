//! Every format, from its bytes to its report.

use ctxscope_fixtures::samples::{self, Content, QUESTION};
use ctxscope_fixtures::{
    SECRET, gzip, har, json_lines, merged, said, session, text, tool_result, tool_use, utf16,
};
use ctxscope_report::Report;
use serde_json::{Value, json};

use crate::open::{report, report_of, try_open};

#[test]
fn every_sample_has_its_bills_a_price_if_it_has_bills_and_the_same_windows() {
    let unbilled = json!({ "calls": 2, "inputTokens": 0, "cacheReadTokens": 0, "outputTokens": 0 });
    for sample in samples::all() {
        let name = sample.name;
        let run = try_open(sample.saved()).unwrap();
        let report = report_of(&run);
        let threads =
            Vec::from_iter(report.threads.iter().map(|thread| (&*thread.id, thread.headline.totals.calls)));
        assert_eq!(
            (&*report.format, &report.skipped, threads),
            (sample.format, &vec![], vec![("main", 2)]),
            "{name}"
        );
        let expected = if sample.has_usage { samples::totals() } else { unbilled.clone() };
        assert_eq!(json!(report.totals), merged(&json!(report.totals), expected), "{name}");
        assert_eq!(report.totals.cost_usd.is_some(), sample.has_usage, "{name}");

        // The one result is about 130 tokens.
        let results = report.calls.iter().map(|call| (call.buckets.tool_results as f64 / 130.0).round());
        assert_eq!(Vec::from_iter(results), [0.0, 1.0], "{name}");
        let search = |words: &str| run.search(words, true).unwrap();
        assert_eq!([search(QUESTION).calls, search(&samples::result()).calls], [2, 1], "{name}");
        assert_eq!(search(SECRET).block_count, 0, "{name}");
    }
}

#[test]
fn every_sample_is_billed_and_counted_alike_however_it_was_saved() {
    let figures = |report: Report| {
        (report.totals, Vec::from_iter(report.calls.iter().map(|call| call.counted)), report.skipped)
    };
    for sample in samples::all() {
        let (saved, pretty) = (sample.saved(), sample.pretty());
        let mut variants = vec![
            format!("\u{feff}{}", pretty.replace('\n', "\r\n")).into(),
            utf16(&saved, u16::to_le_bytes),
            utf16(&pretty, u16::to_be_bytes),
            gzip(&saved),
            gzip(utf16(&pretty, u16::to_le_bytes)),
        ];
        if let Content::Lines(lines) = &sample.content {
            variants.push(saved.replace('\n', "").into());
            variants.push(json_lines(lines.iter().flat_map(|line| [line, line])).into());
        }
        let clean = figures(report(&saved));
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(figures(report(variant)), clean, "{}, variant {index}", sample.name);
        }
    }
}

#[test]
fn a_session_has_the_same_report_however_it_was_saved() {
    let (clean, records) = (session().to_string(), session().records);
    for variant in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")),
        Vec::from_iter(records.iter().map(|record| format!("{record:#}"))).join("\n"),
        format!("{:#}", Value::from(records)).replace("  ", "\t"),
        clean.replace('\n', ""),
        clean.repeat(2),
    ] {
        assert_eq!(report(variant), report(&clean));
    }
}

#[test]
fn an_accounts_number_and_a_command_in_a_tools_name_are_not_shared() {
    let arn = "arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-sonnet-4-6-v1:0";
    let url = format!("https://a.invalid/model/{}/invoke", arn.replace(':', "%3A").replace('/', "%2F"));
    let failed = merged(&tool_result("t", "Error: No such tool available"), json!({ "is_error": true }));
    let messages = [
        said("user", "Hello"),
        said("assistant", [tool_use("t", "cat /home/ann/plan.txt --all", json!({}))]),
        said("user", [failed]),
    ];
    let response = json!({ "content": [text("No")] }).to_string();
    let run = try_open(har(&url, json!({ "messages": messages }), &response)).unwrap();
    let report = run.report(None, false).unwrap();
    assert_eq!(report.calls[0].model.as_deref(), Some("us.anthropic.claude-sonnet-4-6-v1:0"));
    let shared = run.html(false).unwrap() + &json!(report).to_string();
    assert!(!shared.contains("123456789012") && !shared.contains("plan.txt"));
}
