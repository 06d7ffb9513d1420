//! A model from a folder or from the hub.

use serde_json::{Value, json};

use crate::command::Folder;
use crate::oracle;
use crate::server::{Answer, Server};
use crate::tiny_model::{END_TOKEN, Files, TinyModel};

const SMALL: [&str; 5] = ["--records", "3", "--trials", "2", "--json"];
const CASES: [&str; 5] = ["--model", "model", "--cases", "cases.jsonl", "--json"];

fn case(content: &str) -> Value {
    json!({"messages": [{"role": "user", "content": content}], "answer_prefix": " It is", "expected": "12"})
}

fn likeliest(logits: &[f64]) -> u32 {
    (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap() as u32
}

#[test]
fn cases_are_decoded_greedily_to_the_end_however_the_file_was_saved() {
    let (model, questions) = (TinyModel::default(), ["Which one?", "Which other one?"]);
    let (folder, [first, second]) = (Folder::with_model(&model.files()), questions.map(case));
    let lines = format!("{first}\n{second}\n");
    folder.write("cases.jsonl", &lines);
    let ended = folder.recall(&CASES);
    assert_eq!(ended.trials().len(), 2);
    for (question, trial) in questions.iter().zip(ended.trials()) {
        let bytes = |text: &str| text.bytes().map(u32::from).collect::<Vec<_>>();
        let mut prompt =
            [bytes(&format!("user:{question}")), vec![END_TOKEN], bytes("assistant: It is")].concat();
        let answer: Vec<u32> = serde_json::from_value(trial["tokens"].clone()).unwrap();
        assert_eq!(trial["promptTokens"], prompt.len());
        assert!(answer.len() == 12 || answer.last() == Some(&END_TOKEN));
        for token in answer {
            assert_eq!(token, likeliest(&oracle::logits(&model, &prompt)));
            prompt.push(token);
        }
    }

    let from_windows = format!("\u{feff}{first:#}\n\n{second:#}").replace('\n', "\r\n");
    for text in [from_windows, json!([first, second]).to_string()] {
        folder.write("cases.jsonl", text);
        assert_eq!(folder.recall(&CASES).column("tokens"), ended.column("tokens"));
    }
    folder.write("cases.jsonl", &lines[..lines.len() - 9]);
    folder.recall(&CASES).assert_refused("line 2");
}

#[test]
fn a_seed_gives_the_same_answers_with_any_number_of_workers_and_both_controls_are_run() {
    let folder = Folder::with_model(&TinyModel::default().files());
    let run = |workers| folder.recall(&[&["--model", "model", "--workers", workers], &SMALL[..]].concat());
    let (alone, in_pairs) = (run("1"), run("2"));
    assert!(in_pairs.stderr.contains("with 2 workers"), "{}", in_pairs.stderr);
    assert_eq!(alone.column("tokens"), in_pairs.column("tokens"));
    let conditions = ["0% deep", "50% deep", "100% deep", "fact absent", "fact alone", "0% deep"];
    assert_eq!(alone.column("condition")[..6], conditions);
    assert_eq!(alone.column("primed")[0], true);
    assert_eq!(
        alone.column("model")[0],
        json!({"id": "model", "revision": null, "device": "CPU", "precision": "f32"})
    );
}

#[test]
fn a_prompt_that_is_longer_than_the_model_takes_is_not_run() {
    let folder = Folder::with_model(&TinyModel::with(json!({"max_position_embeddings": 100})).files());
    folder.write("cases.jsonl", format!("{}\n{}\n", case("hi"), case(&"hi ".repeat(40))));
    let trials = folder.recall(&CASES).trials();
    let seen: Vec<_> =
        trials.iter().map(|trial| (trial["outcome"] == "notRun", trial["tokens"] == json!([]))).collect();
    assert_eq!(seen, [(false, false), (true, true)]);
}

#[test]
fn a_model_that_cannot_be_run_is_refused_with_the_reason() {
    let set = |settings| TinyModel::with(settings).files();
    let with_weights = |change: fn(&mut Vec<u8>)| {
        let mut files = TinyModel::default().files();
        change(files.get_mut("model.safetensors").unwrap());
        files
    };
    for (files, reason) in [
        (set(json!({"model_type": "gpt2"})), "of the type gpt2"),
        (set(json!({"quantization_config": {}})), "quantization_config"),
        (set(json!({"hidden_size": 65_536, "num_hidden_layers": 1_024})), " GB in full precision"),
        (set(json!({"intermediate_size": 64})), "does not have the shape"),
        (with_weights(|bytes| bytes.truncate(bytes.len() - 10)), "ends too soon"),
        (with_weights(|bytes| *bytes = "version 1\noid sha256:0\n".into()), "Git LFS"),
        (Files::from([("config.json".into(), "{}".into())]), "has no tokenizer.json"),
    ] {
        Folder::with_model(&files)
            .recall(&[&["--model", "model"], &SMALL[..]].concat())
            .assert_refused(reason);
    }
}

#[test]
fn a_download_that_breaks_off_is_finished_later_and_then_the_hub_is_not_needed() {
    const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
    const SECOND: &str = "model-00002-of-00002.safetensors";
    let files = TinyModel::default().stored_as(safetensors::Dtype::BF16, 2);
    let mut has_broken_off = false;
    let hub = Server::start(move |call| {
        let name = call.path.rsplit('/').next().unwrap();
        let Some(bytes) = files.get(name) else { return Answer::new(404, "") };
        let breaks_off = call.method == "GET" && name == SECOND && !has_broken_off;
        has_broken_off |= breaks_off;
        Answer {
            header: Some(("x-repo-commit", COMMIT.into())),
            breaks_off,
            ..Answer::new(200, bytes.clone())
        }
    });
    let mut folder = Folder::new();
    folder.hub = Some(hub.url.clone());
    let run = || folder.recall(&[&["--model", "some/model"], &SMALL[..]].concat());
    let asked_for = || hub.take_calls().into_iter().map(|call| call.path).collect::<Vec<_>>();

    let broken = run();
    broken.assert_refused("Downloading some/model: 1 MB");
    broken.assert_refused("interrupted");
    asked_for();
    assert_eq!(run().column("model")[0]["revision"], COMMIT);
    assert_eq!(asked_for(), [format!("/some/model/resolve/{COMMIT}/{SECOND}")]);
    assert_eq!(run().trials().len(), 10);
    assert_eq!(asked_for(), [""; 0]);
}
