//! The form for a [`Setup`].

use ctxscope_core::numbers::megabytes;
use ctxscope_lab::protocol::{Command, Machine, Material};
use ctxscope_recall::PRESETS;
use ctxscope_ui::controls::Menu;
use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::engine;
use crate::setup::{Experiment, MODELS, Provider, Setup};
use crate::state::{Action, Dispatch, State, on};

/// In the order of [`PRESETS`].
const PRESET_LABELS: [(&str, &str); 5] = [
    ("Quick look", "One record among ten, at the start, the middle and the end."),
    ("Position", "One record among 25 that look just like it, at nine depths."),
    ("Length", "The record is in the middle of a list that grows."),
    ("Length × depth", "Every length at every depth, as a heat map."),
    ("Interference", "Look-alike records against unrelated sentences of the same length."),
];

struct Form<'a> {
    setup: &'a Setup,
    machine: &'a Machine,
    dispatch: &'a Dispatch,
}

pub fn form(state: &State, dispatch: &Dispatch) -> Html {
    let form = Form { setup: &state.setup, machine: &state.machine, dispatch };
    let stored = format!("{} of models are saved in this browser. ", megabytes(state.machine.model_bytes));
    html! {
        <section class="card setup" aria-label="What to run">
            <fieldset disabled={state.work.is_some()}>
                <h2>{ "Model" }</h2>
                { form.model() }
                <h2>{ "Experiment" }</h2>
                { form.experiment() }
                if state.setup.is_local() {
                    { form.check("Begin each answer for the model", state.setup.is_primed, |setup| &mut setup.is_primed) }
                }
                <button class="primary" onclick={on(dispatch, || Action::Run(None))}>{ "Run" }</button>
                if state.machine.model_bytes > 0 {
                    <p class="muted">{ stored }<button class="link" onclick={|_| engine::send(Command::ClearModels)}>{ "Clear them" }</button></p>
                }
            </fieldset>
        </section>
    }
}

impl Form<'_> {
    fn set<T: 'static>(&self, change: impl Fn(&mut Setup, T) + Clone + 'static) -> Callback<T> {
        let dispatch = self.dispatch.clone();
        Callback::from(move |value: T| {
            let change = change.clone();
            dispatch.dispatch(Action::Set(Box::new(move |setup| change(setup, value))));
        })
    }

    /// A text area has the same `value` as an input.
    fn typed(&self, field: fn(&mut Setup) -> &mut String) -> (String, Callback<InputEvent>) {
        let oninput = self.set(move |setup, text| *field(setup) = text);
        (
            field(&mut self.setup.clone()).clone(),
            oninput.reform(|event: InputEvent| event.target_unchecked_into::<HtmlInputElement>().value()),
        )
    }

    fn field(&self, label: &str, placeholder: &'static str, field: fn(&mut Setup) -> &mut String) -> Html {
        let (value, oninput) = self.typed(field);
        html! { <label>{ label }<input {value} {placeholder} {oninput} spellcheck="false" /></label> }
    }

    fn check(&self, label: &str, checked: bool, field: fn(&mut Setup) -> &mut bool) -> Html {
        html! { <label class="check"><input type="checkbox" {checked} onchange={self.set(move |setup, _| *field(setup) = !checked)} />{ label }</label> }
    }

    fn model(&self) -> Html {
        let setup = self.setup;
        let listed = MODELS.iter().enumerate().map(|(index, (id, size))| {
            (
                Provider::Listed(index),
                format!("{} ({size})", id.rsplit('/').next().unwrap_or(id).trim_end_matches("-Instruct")),
            )
        });
        let others = [
            (Provider::Hub, "Another from the hub"),
            (Provider::Folder, "A folder on this machine"),
            (Provider::OpenAi, "An OpenAI-compatible endpoint"),
            (Provider::Anthropic, "An Anthropic endpoint"),
        ];
        let (providers, options): (Vec<Provider>, Vec<String>) =
            listed.chain(others.map(|(provider, label)| (provider, label.into()))).unzip();
        let selected = providers.iter().position(|&provider| provider == setup.provider).unwrap_or(0);
        let automatic = match &self.machine.gpu {
            Some(gpu) if !gpu.is_software => format!("The GPU ({})", gpu.name),
            Some(_) => "The CPU, as the GPU is emulated".into(),
            None => "The CPU, as there is no GPU".into(),
        };
        let (key, on_key) = self.typed(|setup| &mut setup.key);
        html! {
            <>
                <Menu label="Model" {options} {selected} onchoose={self.set(move |setup, index: usize| setup.switch_to(providers[index]))} />
                if setup.provider == Provider::Hub {
                    { self.field("Hub ID of a Qwen2 or Llama model", "publisher/name", |setup| &mut setup.hub_id) }
                    { self.field("Hub or mirror", "", |setup| &mut setup.hub_url) }
                }
                if setup.provider == Provider::Folder {
                    <button onclick={|_| engine::send_chosen(true, Command::UseFolder)}>{ self.machine.folder.as_deref().unwrap_or("Choose the folder") }</button>
                }
                if setup.is_local() {
                    <label>{ "Runs on" }<Menu label="Runs on" options={vec![automatic, "Always the CPU".into(), "Always WebGPU".into()]} selected={setup.device} onchoose={self.set(|setup, index| setup.device = index)} /></label>
                } else {
                    { self.field("Address", "", |setup| &mut setup.url) }
                    { self.field("Model name", "", |setup| &mut setup.model) }
                    <label>{ "API key, kept in memory only" }<input type="password" autocomplete="off" value={key} oninput={on_key} /></label>
                }
            </>
        }
    }

    fn experiment(&self) -> Html {
        let setup = self.setup;
        let presets = PRESET_LABELS
            .iter()
            .enumerate()
            .take(PRESETS.len())
            .map(|(index, &(label, about))| (Experiment::Preset(index), label, about));
        let others = [
            (
                Experiment::Policies,
                "Policies",
                "Replays a run under each policy, and asks for its facts in six wordings.",
            ),
            (
                Experiment::Own,
                "Your own fact",
                "Plants your fact in your text at several depths, and asks in six wordings. The text is not saved.",
            ),
        ];
        let all: Vec<_> = presets.chain(others).collect();
        let selected = all.iter().position(|(experiment, ..)| *experiment == setup.experiment).unwrap_or(0);
        let (options, about) =
            (all.iter().map(|(_, label, _)| label.to_string()).collect::<Vec<_>>(), all[selected].2);
        let depths = self.field("Depths", "", |setup| &mut setup.depths);
        let (text, on_text) = self.typed(|setup| &mut setup.text);
        let fields = match setup.experiment {
            Experiment::Preset(_) => html! {
                <>
                    { self.field("Records", "such as 5, 20, 80", |setup| &mut setup.records) }
                    <div class="numbers">{ depths }{ self.field("Trials", "", |setup| &mut setup.trials) }{ self.field("Seed", "", |setup| &mut setup.seed) }</div>
                </>
            },
            Experiment::Policies => html! {
                <>
                    { self.material("The 40-turn example", "Use a transcript") }
                    if setup.is_local() {
                        { self.check("The model writes the summaries too", setup.summarizes, |setup| &mut setup.summarizes) }
                    }
                </>
            },
            Experiment::Own => html! {
                <>
                    if self.machine.material.is_none() {
                        <label>{ "Text" }<textarea rows="4" value={text} oninput={on_text} /></label>
                    }
                    { self.material("", "Use a text file or a transcript") }
                    { self.field("Fact", "The door code is 4417.", |setup| &mut setup.fact) }
                    { self.field("Question", "What is the door code?", |setup| &mut setup.question) }
                    { self.field("Right answer", "4417", |setup| &mut setup.expected) }
                    if setup.is_local() && setup.is_primed {
                        { self.field("How the answer begins", "The door code is", |setup| &mut setup.prefix) }
                    }
                    { depths }
                </>
            },
        };
        html! {
            <>
                <Menu label="Experiment" {options} {selected} onchoose={self.set(move |setup, index: usize| setup.choose(all[index].0))} />
                <p class="muted">{ about }</p>
                { fields }
            </>
        }
    }

    fn material(&self, usual: &str, offer: &str) -> Html {
        let Machine { material, is_from_viewer, .. } = self.machine;
        html! {
            <p class="material">
                <strong>{ material.as_deref().unwrap_or(usual) }</strong>{ is_from_viewer.then_some(", with the viewer's policies") }{ " " }
                if material.is_some() {
                    <button class="link" onclick={|_| engine::send(Command::UseMaterial(Material::default()))}>{ "Remove" }</button>
                } else {
                    <button class="link" onclick={|_| engine::send_chosen(false, |files| Command::UseMaterial(Material { files, settings: None }))}>{ offer }</button>
                }
            </p>
        }
    }
}
