// Plotly's smallest build, as a file of its own: the layouts play before it has loaded.
/*! plotly.js: Copyright 2012-2026, Plotly, Inc. MIT licence: https://github.com/plotly/plotly.js/blob/master/LICENSE */
// Setting it up takes about ten frames, so that waits until curves are wanted.
// @ts-expect-error The bundler resolves `require`, and defers the module to the first call.
Object.assign(window, { cplPlotly: () => require("plotly.js-basic-dist-min") });
window.dispatchEvent(new Event("cpl-plotly"));
