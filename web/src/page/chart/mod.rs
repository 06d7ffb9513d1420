//! The stacked chart of a thread's calls, with its controls.

mod axis;
mod lane;
mod limit;
mod marks;
mod plot;

use std::ops::Range;
use std::rc::Rc;

use ctxscope_report::{LimitSource, Overview, Point, ThreadReport};
use ctxscope_ui::Shared;
use ctxscope_ui::controls::Menu;
use ctxscope_ui::figures::{figure, plural, thread_name};
use web_sys::{Element, HtmlElement};
use yew::prelude::*;

use crate::state::{Action, Dispatch, on};
use axis::Axis;
use limit::LimitField;
pub use plot::{Stacks, legend, preview_chart};

/// A limit further above the peak than this would flatten the stacks, so it is named but not drawn.
const LIMIT_REACH: i64 = 3;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub overview: Shared<Overview>,
    pub thread: usize,
    pub call: usize,
    pub dispatch: Dispatch,
}

pub struct Chart {
    by_turn: bool,
    /// A range of calls.
    zoom: Option<Range<usize>>,
    axis: Axis,
    /// By column.
    columns: Rc<[Point]>,
    hover: Option<usize>,
    /// The column where a drag began.
    anchor: Option<usize>,
    plot: NodeRef,
    chose_from_menu: bool,
}

pub enum Input {
    Thread(usize),
    ByTurn(bool),
    Zoom(Zoom),
    Hover(Option<i32>),
    Press(i32),
    Release(i32),
    Key(KeyboardEvent),
}

#[derive(Clone, Copy)]
pub enum Zoom {
    In,
    Out,
    Reset,
}

impl Props {
    fn points(&self) -> &[Point] {
        &self.overview.series[self.thread]
    }

    fn report(&self) -> &ThreadReport {
        &self.overview.report.threads[self.thread]
    }
}

impl Component for Chart {
    type Message = Input;
    type Properties = Props;

    fn create(context: &Context<Self>) -> Self {
        let axis = Axis::new(context.props().points(), false, None);
        let mut chart = Self {
            by_turn: false,
            zoom: None,
            axis,
            columns: Rc::new([]),
            hover: None,
            anchor: None,
            plot: NodeRef::default(),
            chose_from_menu: false,
        };
        chart.lay_out(context.props(), None);
        chart
    }

    fn changed(&mut self, context: &Context<Self>, old: &Props) -> bool {
        let props = context.props();
        if props.thread != old.thread {
            // The button that led here may be gone, and the keyboard's place with it.
            self.plot.cast::<HtmlElement>().filter(|_| !self.chose_from_menu).map(|plot| plot.focus());
            self.chose_from_menu = false;
            self.lay_out(props, None);
        } else if props.overview != old.overview {
            self.lay_out(
                props,
                self.zoom
                    .clone()
                    .filter(|zoom| zoom.contains(&props.call) && zoom.end <= props.points().len()),
            );
        } else if self.axis.column_of(props.call).is_none() {
            self.lay_out(props, self.axis.zoom(self.axis.step_of(props.call), self.axis.view.len()));
        }
        true
    }

    fn update(&mut self, context: &Context<Self>, input: Input) -> bool {
        let props = context.props();
        match input {
            Input::Thread(thread) => {
                self.chose_from_menu = true;
                props
                    .dispatch
                    .dispatch(Action::SelectThread(props.overview.report.threads[thread].id.clone()));
                return false;
            }
            Input::ByTurn(by_turn) => {
                self.by_turn = by_turn;
                self.lay_out(props, self.zoom.clone());
            }
            Input::Zoom(zoom) => self.zoom_by(props, zoom),
            Input::Hover(x) => {
                let hover = x.map(|x| self.column_at(x));
                return std::mem::replace(&mut self.hover, hover) != hover;
            }
            Input::Press(x) => self.anchor = Some(self.column_at(x)),
            Input::Release(x) => match (self.anchor.take(), self.column_at(x)) {
                (Some(from), to) if from.abs_diff(to) > self.axis.columns() / 100 => {
                    let steps = self.axis.steps_in(from.min(to)).start..self.axis.steps_in(from.max(to)).end;
                    self.lay_out(props, self.axis.zoom(steps.start + steps.len() / 2, steps.len()));
                    if self.axis.column_of(props.call).is_none() {
                        props.dispatch.dispatch(Action::SelectCall(self.axis.call_of(steps.end - 1)));
                    }
                }
                (Some(_), column) => {
                    props.dispatch.dispatch(Action::SelectCall(self.axis.call_in(column, props.points())))
                }
                (None, _) => {}
            },
            Input::Key(event) => self.key(props, &event),
        }
        true
    }

    fn view(&self, context: &Context<Self>) -> Html {
        let (props, link, axis) = (context.props(), context.link(), &self.axis);
        let (thread, points) = (props.report(), props.points());
        let peak = self.columns.iter().map(plot::height).max().unwrap_or(0).max(10);
        let limit = thread
            .limit
            .filter(|limit| limit.source == LimitSource::Set || limit.tokens as i64 <= peak * LIMIT_REACH);
        let top = peak.max(limit.map_or(0, |limit| limit.tokens as i64)) * 11 / 10;
        let press = link.batch_callback(|event: PointerEvent| {
            // So that a drag which leaves the plot still ends here.
            let _ = event.target_unchecked_into::<Element>().set_pointer_capture(event.pointer_id());
            (event.button() == 0).then(|| Input::Press(event.client_x()))
        });
        let has_cache = self.columns.iter().any(|point| point.cache().is_some());
        let unit = if self.by_turn { "turn" } else { "call" };
        let merged = if axis.columns() < axis.view.len() {
            format!("Each column is the largest of up to {} {unit}s. ", axis.steps_in(0).len())
        } else {
            String::new()
        };
        html! {
            <section class="card chart" aria-label="The window, call by call">
                { self.toolbar(context, format!("{merged}Click a {unit}, drag to zoom, ← → to step")) }
                { thread.thresholds.map(|thresholds| marks::outlook(thresholds, &points[..=props.call])) }
                <div class="frame">
                    <div
                        class="plot" ref={&self.plot} tabindex="0" role="slider" aria-label="Selected call"
                        aria-valuemin="1" aria-valuemax={points.len().to_string()} aria-valuenow={(props.call + 1).to_string()}
                        aria-valuetext={format!("Call {}, {} tokens", props.call + 1, figure(points[props.call].window()))}
                        onkeydown={link.callback(Input::Key)}
                        onpointerdown={press}
                        onpointerup={link.callback(|event: PointerEvent| Input::Release(event.client_x()))}
                        onpointermove={link.callback(|event: PointerEvent| Input::Hover(Some(event.client_x())))}
                        onpointerleave={link.callback(|_| Input::Hover(None))}
                        ondblclick={link.callback(|_| Input::Zoom(Zoom::Reset))}
                    >
                        <plot::Stacks points={self.columns.clone()} {top} />
                        { marks::compactions(thread, axis, &props.dispatch) }
                        { thread.limit.map(|limit| marks::limit_line(limit, top)) }
                        { thread.thresholds.map(|thresholds| marks::threshold_line(thresholds, top)) }
                        { axis.column_of(props.call).map(|column| marks::band("selected", axis, column, column)) }
                        if let Some(column) = self.hover {
                            { marks::band("hovered", axis, column.min(self.anchor.unwrap_or(column)), column.max(self.anchor.unwrap_or(column))) }
                            { marks::tooltip(&self.columns[column], axis.call_in(column, points), column, axis, thread) }
                        }
                    </div>
                    if has_cache {
                        <lane::Lane overview={props.overview.clone()} thread={props.thread} by_turn={self.by_turn} zoom={self.zoom.clone()} dispatch={props.dispatch.clone()} />
                    }
                    { marks::ruler(&props.overview.report, thread, axis, &props.dispatch) }
                </div>
                <div class="bar-row under">
                    { plot::legend(&self.columns) }
                    <span class="spacer" />
                    { has_cache.then(lane::legend) }
                </div>
            </section>
        }
    }
}

impl Chart {
    fn lay_out(&mut self, props: &Props, zoom: Option<Range<usize>>) {
        let points = props.points();
        self.axis = Axis::new(points, self.by_turn, zoom.clone());
        self.columns =
            (0..self.axis.columns()).map(|column| points[self.axis.call_in(column, points)]).collect();
        (self.zoom, self.hover, self.anchor) = (zoom, None, None);
    }

    fn zoom_by(&mut self, props: &Props, zoom: Zoom) {
        let steps = match zoom {
            Zoom::In => self.axis.view.len() / 2,
            Zoom::Out => self.axis.view.len() * 2,
            Zoom::Reset => self.axis.steps(),
        };
        self.lay_out(props, self.axis.zoom(self.axis.step_of(props.call), steps));
    }

    fn column_at(&self, client_x: i32) -> usize {
        let Some(area) = self.plot.cast::<Element>().map(|plot| plot.get_bounding_client_rect()) else {
            return 0;
        };
        let column = (f64::from(client_x) - area.left()) / area.width() * self.axis.columns() as f64;
        (column as usize).min(self.axis.columns() - 1)
    }

    fn key(&mut self, props: &Props, event: &KeyboardEvent) {
        let step = self.axis.step_of(props.call);
        let select = |step: usize| props.dispatch.dispatch(Action::SelectCall(self.axis.call_of(step)));
        match event.key().as_str() {
            _ if event.ctrl_key() || event.meta_key() || event.alt_key() => return,
            "ArrowLeft" | "ArrowDown" => select(step.saturating_sub(1)),
            "ArrowRight" | "ArrowUp" => select(step + 1),
            "PageDown" => select(step.saturating_sub(10)),
            "PageUp" => select(step + 10),
            "Home" => select(0),
            "End" => select(usize::MAX),
            "+" | "=" => self.zoom_by(props, Zoom::In),
            "-" => self.zoom_by(props, Zoom::Out),
            "0" => self.zoom_by(props, Zoom::Reset),
            _ => return,
        }
        event.prevent_default();
    }

    fn toolbar(&self, context: &Context<Self>, hint: String) -> Html {
        let (props, link) = (context.props(), context.link());
        let (threads, thread) = (&props.overview.report.threads, props.report());
        let zoom = |label: &'static str, sign: &str, zoom: Zoom, disabled: bool| {
            html! { <button aria-label={label} title={label} {disabled} onclick={link.callback(move |_| Input::Zoom(zoom))}>{ sign }</button> }
        };
        let name = |thread: &ThreadReport| {
            format!("{} · {}", thread_name(thread), plural(thread.headline.totals.calls as usize, "call"))
        };
        html! {
            <div class="bar-row">
                <h2>{ "Tokens in the window" }</h2>
                if threads.len() > 1 {
                    <Menu label="Thread" options={threads.iter().map(name).collect::<Vec<_>>()} selected={props.thread} onchoose={link.callback(Input::Thread)} />
                }
                if let Some(call) = thread.started_by.clone() {
                    <button class="link" onclick={on(&props.dispatch, { let call = call.clone(); move || Action::GoTo(call.clone()) })}>
                        { format!("← from call {} of {}", call.number, call.thread) }
                    </button>
                }
                <span class="spacer hint muted">{ hint }</span>
                <LimitField limit={thread.limit} />
                <div class="switch">
                    for (label, by_turn) in [("Calls", false), ("Turns", true)] {
                        <button aria-pressed={(self.by_turn == by_turn).to_string()} onclick={link.callback(move |_| Input::ByTurn(by_turn))}>{ label }</button>
                    }
                </div>
                <div class="switch">
                    { zoom("Zoom in", "+", Zoom::In, false) }
                    { zoom("Zoom out", "−", Zoom::Out, self.zoom.is_none()) }
                    { zoom("Show all", "All", Zoom::Reset, self.zoom.is_none()) }
                </div>
            </div>
        }
    }
}
