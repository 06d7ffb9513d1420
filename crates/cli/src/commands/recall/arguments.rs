//! Which experiment the options ask for.

use ctxscope_core::{Error, Result};
use ctxscope_recall::{Directory, Experiment, OwnFact, PRESETS};

use crate::input::{Input, file_at, text_at};
use crate::options::whole_number;

const POLICIES: &str = "policies";
const USUAL_DEPTHS: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// A transcript, for the experiment on policies; or a text or a transcript, to plant your own fact in
    path: Option<String>,

    /// A folder or a hub ID; or an endpoint's name for its model [default: Qwen/Qwen2.5-0.5B-Instruct]
    #[arg(long, help_heading = "The model")]
    pub model: Option<String>,

    /// Ask a server, with the key in CTXSCOPE_API_KEY
    #[arg(long, help_heading = "The model", value_name = "URL")]
    pub endpoint: Option<String>,

    /// The endpoint's API
    #[arg(long, help_heading = "The model", default_value = "openai", value_parser = ["openai", "anthropic"])]
    pub api: String,

    /// Send the endpoint its calls, and not only show their number and cost
    #[arg(long, help_heading = "The model")]
    pub yes: bool,

    /// How many trials a local model answers at once [default: one for each core]
    #[arg(long, help_heading = "The model", value_name = "N", value_parser = whole_number)]
    pub workers: Option<u32>,

    /// Do not begin each answer for a local model
    #[arg(long, help_heading = "The model")]
    pub no_prefix: bool,

    /// quick, position, length, heatmap, interference or policies [default: quick]
    #[arg(long, help_heading = "The experiment", value_name = "NAME")]
    experiment: Option<String>,

    /// Of each condition
    #[arg(long, help_heading = "The experiment", value_name = "N", value_parser = whole_number)]
    trials: Option<u32>,

    /// The same seed gives the same prompts
    #[arg(long, help_heading = "The experiment", value_name = "N", value_parser = whole_number)]
    seed: Option<u32>,

    /// The lengths of the list
    #[arg(long, help_heading = "The experiment", value_name = "N,N", value_delimiter = ',', value_parser = whole_number)]
    records: Vec<u32>,

    /// At how many depths to plant the fact
    #[arg(long, help_heading = "The experiment", value_name = "N", value_parser = whole_number)]
    depths: Option<u32>,

    /// Your own trials: lines with messages, answer_prefix and expected
    #[arg(long, help_heading = "The experiment", value_name = "FILE")]
    cases: Option<String>,

    /// The sentence to plant in PATH
    #[arg(long, help_heading = "Your own fact", value_name = "TEXT")]
    fact: Option<String>,

    /// What to ask
    #[arg(long, help_heading = "Your own fact", value_name = "TEXT")]
    question: Option<String>,

    /// The right answer
    #[arg(long, help_heading = "Your own fact", value_name = "TEXT")]
    expect: Option<String>,

    /// How the answer begins
    #[arg(long, help_heading = "Your own fact", value_name = "TEXT")]
    prefix: Option<String>,

    /// Input tokens, such as 6k
    #[arg(long, help_heading = "With --experiment policies", value_name = "TOKENS", value_parser = whole_number)]
    budget: Option<u32>,

    /// A preset's name, a JSON file, or JSON. It can be repeated
    #[arg(long, help_heading = "With --experiment policies")]
    policy: Vec<String>,

    /// The model writes the summaries too
    #[arg(long, help_heading = "With --experiment policies")]
    summarize: bool,

    /// Save the run, as .json or .csv
    #[arg(long, help_heading = "Output", value_name = "FILE")]
    pub out: Option<String>,

    /// With --out: save prompts and answers that hold your own text too
    #[arg(long, help_heading = "Output")]
    pub text: bool,

    /// Print a line of JSON for each trial
    #[arg(long, help_heading = "Output")]
    pub json: bool,
}

impl Arguments {
    /// The files that the experiment reads.
    pub fn inputs(&self) -> Vec<&str> {
        self.path.iter().chain(&self.cases).map(String::as_str).collect()
    }

    pub fn experiment(&self) -> Result<Experiment> {
        if let Some(cases) = &self.cases {
            self.allow_only(&[])?;
            return Ok(Experiment::Cases(text_at(cases)?));
        }
        if self.fact.is_some() || self.question.is_some() || self.expect.is_some() {
            self.allow_only(&["--fact", "--question", "--expect", "--prefix", "--depths", "A path"])?;
            return self.own_fact();
        }
        if self.experiment.as_deref() == Some(POLICIES) {
            self.allow_only(&["--experiment", "--budget", "--policy", "--summarize", "A path"])?;
            return self.policies();
        }
        self.allow_only(&["--experiment", "--trials", "--seed", "--records", "--depths"])?;
        self.directory()
    }

    fn allow_only(&self, allowed: &[&str]) -> Result<()> {
        let given = [
            ("--experiment", self.experiment.is_some()),
            ("--trials", self.trials.is_some()),
            ("--seed", self.seed.is_some()),
            ("--depths", self.depths.is_some()),
            ("--fact", self.fact.is_some()),
            ("--question", self.question.is_some()),
            ("--expect", self.expect.is_some()),
            ("--prefix", self.prefix.is_some()),
            ("--budget", self.budget.is_some()),
            ("--records", !self.records.is_empty()),
            ("--policy", !self.policy.is_empty()),
            ("--summarize", self.summarize),
            ("A path", self.path.is_some()),
        ];
        match given.into_iter().find(|(name, is_given)| *is_given && !allowed.contains(name)) {
            Some((stray, _)) => Err(Error::bad_input(format!("{stray} does not apply to this experiment."))),
            None => Ok(()),
        }
    }

    fn own_fact(&self) -> Result<Experiment> {
        let path = self
            .path
            .as_deref()
            .ok_or_else(|| Error::bad_input("Name a text or a transcript to plant the fact in."))?;
        let fact = OwnFact {
            fact: self.fact.clone().unwrap_or_default(),
            question: self.question.clone().unwrap_or_default(),
            expected: self.expect.clone().unwrap_or_default(),
            answer_prefix: self.prefix.clone().unwrap_or_default(),
            depths: self.depths.map_or(USUAL_DEPTHS, |depths| depths as usize),
        };
        Ok(Experiment::Own(fact, file_at(path)?))
    }

    fn policies(&self) -> Result<Experiment> {
        let mut options = serde_json::Map::new();
        options.extend(self.budget.map(|budget| ("budget".into(), budget.into())));
        options.extend(crate::options::policies(&self.policy)?.map(|policies| ("policies".into(), policies)));
        let files =
            self.path.as_deref().map(|path| Input::at(path, false, None)?.only_run(path)).transpose()?;
        Ok(Experiment::Policies { files, options, summarizes: self.summarize })
    }

    fn directory(&self) -> Result<Experiment> {
        let name = self.experiment.as_deref().unwrap_or("quick");
        let preset = PRESETS.iter().find(|preset| preset.name == name).cloned().ok_or_else(|| {
            let names: Vec<&str> = PRESETS.iter().map(|preset| &*preset.name).collect();
            Error::bad_input(format!("--experiment takes {} or {POLICIES}.", names.join(", ")))
        })?;
        let records: Vec<usize> = self.records.iter().map(|&count| count as usize).collect();
        Ok(Experiment::Directory(Directory {
            records: if records.is_empty() { preset.records } else { records },
            depths: self.depths.map_or(preset.depths, |depths| depths as usize),
            trials: self.trials.map_or(preset.trials, |trials| trials as usize),
            seed: self.seed.unwrap_or(preset.seed),
            ..preset
        }))
    }
}
