// The viewer is not published. scripts/embed-pages.js replaces this module's output with the viewer itself.
export { MAX_REPORT_CALLS, renderReport } from '@actect/viewer';
