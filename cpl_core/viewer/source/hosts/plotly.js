// Plotly's smallest build, as a file of its own: the layouts play before it has loaded.
/*! plotly.js: Copyright 2012-2026, Plotly, Inc. MIT licence: https://github.com/plotly/plotly.js/blob/master/LICENSE */
// @ts-expect-error It ships no types.
import Plotly from "plotly.js-basic-dist-min";

Object.assign(window, { cplPlotly: Plotly });
window.dispatchEvent(new Event("cpl-plotly"));
