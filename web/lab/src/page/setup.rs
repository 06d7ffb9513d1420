//! The choice of a model and an experiment.

use ctxscope_lab::protocol::{Choice, Device, Order, Source};
use ctxscope_recall::{Directory, EndpointApi, EndpointOptions, Hub, OwnFact, PRESETS, Run};

/// Hub IDs, with the size of their download.
pub const MODELS: [(&str, &str); 3] = [
    ("Qwen/Qwen2.5-0.5B-Instruct", "1.0 GB"),
    ("HuggingFaceTB/SmolLM2-360M-Instruct", "730 MB"),
    ("HuggingFaceTB/SmolLM2-135M-Instruct", "270 MB, quickest"),
];

/// In the order of their menu.
const DEVICES: [Device; 3] = [Device::Automatic, Device::Cpu, Device::Gpu];

/// Where the model comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Provider {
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
    pub provider: Provider,
    pub hub_id: String,
    pub hub_url: String,
    pub url: String,
    pub model: String,
    /// Never stored.
    pub key: String,
    /// Its place in [`DEVICES`].
    pub device: usize,
    pub is_primed: bool,
    pub experiment: Experiment,
    pub records: String,
    pub depths: String,
    pub trials: String,
    pub seed: String,
    pub summarizes: bool,
    pub text: String,
    pub fact: String,
    pub question: String,
    pub expected: String,
    pub prefix: String,
}

impl Default for Setup {
    fn default() -> Self {
        let mut setup = Self {
            provider: Provider::Listed(0),
            hub_id: String::new(),
            hub_url: Hub::URL.into(),
            url: String::new(),
            model: String::new(),
            key: String::new(),
            device: 0,
            is_primed: true,
            experiment: Experiment::Own,
            records: String::new(),
            depths: String::new(),
            trials: String::new(),
            seed: "1".into(),
            summarizes: false,
            text: String::new(),
            fact: String::new(),
            question: String::new(),
            expected: String::new(),
            prefix: String::new(),
        };
        setup.choose(Experiment::Preset(0));
        setup
    }
}

fn number<T: std::str::FromStr>(name: &str, text: &str) -> Result<T, String> {
    text.trim().parse().map_err(|_| format!("{name} must be a whole number, not “{}”.", text.trim()))
}

impl Setup {
    pub fn choose(&mut self, experiment: Experiment) {
        self.experiment = experiment;
        self.depths = "5".into();
        if let Experiment::Preset(index) = experiment {
            let Directory { records, depths, trials, .. } = &PRESETS[index];
            self.records = records.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
            (self.depths, self.trials) = (depths.to_string(), trials.to_string());
        }
    }

    pub fn switch_to(&mut self, provider: Provider) {
        let url = match provider {
            Provider::OpenAi => "https://api.openai.com/v1",
            Provider::Anthropic => "https://api.anthropic.com/v1",
            _ => "",
        };
        // One provider's key must not go to another.
        (self.provider, self.url, self.key) = (provider, url.into(), String::new());
    }

    pub fn is_local(&self) -> bool {
        !matches!(self.provider, Provider::OpenAi | Provider::Anthropic)
    }

    /// The error is a sentence for the user.
    pub fn order(&self, resume: Option<&Run>) -> Result<Order, String> {
        let choice = match resume.and_then(|run| run.directory.clone()) {
            Some(directory) => Choice::Directory(directory),
            None => self.choice()?,
        };
        let device = DEVICES[self.device];
        Ok(Order {
            source: self.source(),
            choice,
            device,
            is_primed: self.is_primed,
            resume: resume.cloned(),
        })
    }

    fn source(&self) -> Source {
        let hub = |id: &str| Source::Hub { id: id.trim().into(), url: self.hub_url.trim().into() };
        let endpoint = |api| {
            let [url, model, key] = [&self.url, &self.model, &self.key].map(|typed| typed.trim().to_owned());
            Source::Endpoint(EndpointOptions { api, url, model, key })
        };
        match self.provider {
            Provider::Listed(index) => hub(MODELS[index].0),
            Provider::Hub => hub(&self.hub_id),
            Provider::Folder => Source::Folder,
            Provider::OpenAi => endpoint(EndpointApi::OpenAi),
            Provider::Anthropic => endpoint(EndpointApi::Anthropic),
        }
    }

    fn choice(&self) -> Result<Choice, String> {
        Ok(match self.experiment {
            Experiment::Preset(index) => Choice::Directory(Directory {
                records: self
                    .records
                    .split(',')
                    .map(|count| number("Records", count))
                    .collect::<Result<_, _>>()?,
                depths: number("Depths", &self.depths)?,
                trials: number("Trials", &self.trials)?,
                seed: number("The seed", &self.seed)?,
                ..PRESETS[index].clone()
            }),
            Experiment::Policies => Choice::Policies { summarizes: self.summarizes && self.is_local() },
            Experiment::Own => Choice::Own {
                fact: OwnFact {
                    fact: self.fact.clone(),
                    question: self.question.clone(),
                    expected: self.expected.clone(),
                    answer_prefix: self.prefix.trim().into(),
                    depths: number("Depths", &self.depths)?,
                },
                text: self.text.clone(),
            },
        })
    }
}
