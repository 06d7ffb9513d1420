//! The choice of a model and an experiment.

mod form;

use ctxscope_recall::{Directory, PRESETS, Run};
use serde_json::{Value, json};

pub use form::form;

/// Hub IDs, with the size of their download.
const MODELS: [(&str, &str); 3] = [
    ("Qwen/Qwen2.5-0.5B-Instruct", "1.0 GB"),
    ("HuggingFaceTB/SmolLM2-360M-Instruct", "730 MB"),
    ("HuggingFaceTB/SmolLM2-135M-Instruct", "270 MB, quickest"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Listed(usize),
    Hub,
    Folder,
    OpenAi,
    Anthropic,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Experiment {
    Preset(usize),
    Policies,
    Own,
}

/// What has been typed is kept as typed, and read when a run starts.
#[derive(Clone)]
pub struct Setup {
    source: Source,
    hub_id: String,
    hub_url: String,
    url: String,
    model: String,
    /// Never stored.
    key: String,
    /// Automatic, CPU or GPU.
    device: usize,
    is_primed: bool,
    pub experiment: Experiment,
    records: String,
    depths: String,
    trials: String,
    seed: String,
    summarizes: bool,
    text: String,
    fact: String,
    question: String,
    expected: String,
    prefix: String,
}

impl Default for Setup {
    fn default() -> Self {
        let [hub_id, url, model, key, records, depths, trials, text, fact, question, expected, prefix] =
            Default::default();
        let (hub_url, seed) = ("https://huggingface.co".into(), "1".into());
        let mut setup = Self {
            source: Source::Listed(0),
            device: 0,
            is_primed: true,
            experiment: Experiment::Own,
            summarizes: false,
            hub_id,
            hub_url,
            url,
            model,
            key,
            records,
            depths,
            trials,
            seed,
            text,
            fact,
            question,
            expected,
            prefix,
        };
        setup.choose(Experiment::Preset(0));
        setup
    }
}

fn number<T: std::str::FromStr>(name: &str, text: &str) -> Result<T, String> {
    text.trim().parse().map_err(|_| format!("{name} must be a whole number, not “{}”.", text.trim()))
}

impl Setup {
    fn choose(&mut self, experiment: Experiment) {
        self.experiment = experiment;
        self.depths = "5".into();
        if let Experiment::Preset(index) = experiment {
            let Directory { records, depths, trials, .. } = &PRESETS[index];
            self.records = records.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
            (self.depths, self.trials) = (depths.to_string(), trials.to_string());
        }
    }

    fn switch_to(&mut self, source: Source) {
        let url = match source {
            Source::OpenAi => "https://api.openai.com/v1",
            Source::Anthropic => "https://api.anthropic.com/v1",
            _ => "",
        };
        // One provider's key must not go to another.
        (self.source, self.url, self.key) = (source, url.into(), String::new());
    }

    fn is_local(&self) -> bool {
        !matches!(self.source, Source::OpenAi | Source::Anthropic)
    }

    /// The worker's `run` command.
    pub fn command(&self, resume: Option<&Run>) -> Result<Value, String> {
        let hub = |id: &str| json!({"hub": {"id": id.trim(), "url": self.hub_url.trim()}});
        let endpoint = |api| json!({"endpoint": {"api": api, "url": self.url.trim(), "model": self.model.trim(), "key": self.key.trim()}});
        let source = match self.source {
            Source::Listed(index) => hub(MODELS[index].0),
            Source::Hub => hub(&self.hub_id),
            Source::Folder => json!("folder"),
            Source::OpenAi => endpoint("openai"),
            Source::Anthropic => endpoint("anthropic"),
        };
        let experiment = match (resume, self.experiment) {
            (Some(run), _) => json!({"directory": run.directory}),
            (None, Experiment::Preset(index)) => json!({"directory": Directory {
                records: self.records.split(',').map(|count| number("Records", count)).collect::<Result<_, _>>()?,
                depths: number("Depths", &self.depths)?,
                trials: number("Trials", &self.trials)?,
                seed: number("The seed", &self.seed)?,
                ..PRESETS[index].clone()
            }}),
            (None, Experiment::Policies) => {
                json!({"policies": {"summarize": self.summarizes && self.is_local()}})
            }
            (None, Experiment::Own) => json!({"own": {
                "text": self.text, "fact": self.fact, "question": self.question, "expected": self.expected,
                "answerPrefix": self.prefix.trim(), "depths": number::<usize>("Depths", &self.depths)?,
            }}),
        };
        let device = if self.is_local() { ["auto", "cpu", "gpu"][self.device] } else { "cpu" };
        Ok(
            json!({"type": "run", "source": source, "experiment": experiment, "device": device, "isPrimed": self.is_primed, "resume": resume}),
        )
    }
}
