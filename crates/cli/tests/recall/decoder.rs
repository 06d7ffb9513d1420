//! The decoder's logits, against the oracle's and PyTorch's.

use std::fs;

use ctxscope_fixtures::{Seeded, block_on, shared};
use ctxscope_llm::{Config, Model, WeightsFile};
use safetensors::Dtype;
use serde::Deserialize;
use serde_json::json;

use crate::oracle;
use crate::tiny_model::{Files, TinyModel, VOCABULARY};

const TOLERANCE: f64 = 1e-3;

/// A prompt, and the size of its chunks. It has the cache that the pass before it left.
type Pass<'a> = (&'a [u32], Option<usize>);

struct InMemory<'a>(&'a [u8]);

impl WeightsFile for InMemory<'_> {
    fn size(&self) -> u64 {
        self.0.len() as u64
    }

    fn read(&self, start: u64, bytes: usize) -> ctxscope_llm::Result<Vec<u8>> {
        Ok(self.0[start as usize..][..bytes].into())
    }
}

fn load(files: &Files) -> Model {
    let config = Config::parse(str::from_utf8(&files["config.json"]).unwrap()).unwrap();
    let weights = files.iter().filter(|(name, _)| name.ends_with(".safetensors"));
    let weights: Vec<InMemory> = weights.map(|(_, bytes)| InMemory(bytes)).collect();
    block_on(Model::load(config, &weights, false, |_| {})).unwrap()
}

fn tokens(count: usize) -> Vec<u32> {
    let mut random = Seeded::new(count as u64);
    (0..count).map(|_| random.below(VOCABULARY) as u32).collect()
}

/// `expected` has tokens with their logits.
#[track_caller]
fn assert_close(model: &mut Model, (prompt, chunk): Pass, expected: impl IntoIterator<Item = (usize, f64)>) {
    let logits = block_on(model.logits(prompt, chunk)).unwrap();
    for (token, logit) in expected {
        let gap = (f64::from(logits[token]) - logit).abs();
        assert!(gap < TOLERANCE, "after {} tokens, token {token} is off by {gap}", prompt.len());
    }
}

#[track_caller]
fn assert_like_oracle(tiny: &TinyModel, model: &mut Model, passes: &[Pass]) {
    for &pass in passes {
        assert_close(model, pass, oracle::logits(tiny, pass.0).into_iter().enumerate());
    }
}

#[test]
fn cached_and_chunked_passes_equal_a_plain_one() {
    let (tiny, start, other) = (TinyModel::default(), tokens(70), tokens(150));
    let (longer, forked) = ([&start[..], &[5]].concat(), [&start[..31], &other].concat());
    let passes: [Pass; _] = [
        (&tokens(1), None),
        (&start, None),
        (&longer, None),
        (&longer, None),
        (&forked, None),
        (&other, Some(37)),
        (&start[..9], Some(1)),
    ];
    assert_like_oracle(&tiny, &mut load(&tiny.files()), &passes);
}

#[test]
fn the_cache_keeps_what_it_holds_as_it_grows() {
    let (tiny, long) = (TinyModel::default(), tokens(1_100));
    assert_like_oracle(&tiny, &mut load(&tiny.files()), &[(&long[..40], None), (&long, None)]);
}

#[test]
fn a_copy_has_a_cache_of_its_own() {
    let (tiny, start) = (TinyModel::default(), tokens(40));
    let mut first = load(&tiny.files());
    assert_like_oracle(&tiny, &mut first, &[(&start[..30], None)]);
    assert_like_oracle(&tiny, &mut first.clone(), &[(&[&start[..10], &tokens(15)].concat(), None)]);
    assert_like_oracle(&tiny, &mut first, &[(&start, None)]);
}

#[test]
fn llama_untied_heads_shards_scaled_positions_and_each_stored_type_are_read() {
    let llama3 = json!({
        "rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4,
        "original_max_position_embeddings": 128,
    });
    for (settings, dtype, shards) in [
        (json!({"model_type": "llama", "tie_word_embeddings": false, "rope_scaling": llama3}), Dtype::F32, 1),
        (json!({"model_type": "llama", "rope_scaling": {"type": "linear", "factor": 2}}), Dtype::F16, 3),
    ] {
        let tiny = TinyModel::with(settings);
        assert_like_oracle(&tiny, &mut load(&tiny.stored_as(dtype, shards)), &[(&tokens(90), None)]);
    }
}

#[derive(Deserialize)]
struct Reference {
    ids: Vec<u32>,
    top10: Vec<(usize, f64)>,
}

#[test]
fn a_tiny_qwen2_has_pytorchs_logits() {
    let Some(folder) = shared("reference/qwen2-tiny") else { return };
    let read = |name: &str| fs::read(folder.join(name)).unwrap();
    let mut model = load(&["config.json", "model.safetensors"].map(|name| (name.into(), read(name))).into());
    let cases: Vec<Reference> = serde_json::from_slice(&read("expected.json")).unwrap();
    for case in &cases {
        assert_close(&mut model, (&case.ids, None), case.top10.clone());
    }
    let middle = &cases[cases.len() - 2];
    assert_close(&mut model, (&middle.ids, Some(100)), middle.top10.clone());
    block_on(model.next(&[&middle.ids[..200], &[1, 2]].concat())).unwrap();
    assert_close(&mut model, (&middle.ids, None), middle.top10.clone());
}
