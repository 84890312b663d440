// The viewer is not published. scripts/embed-pages.js replaces this module's output with the viewer itself.
export { renderReport } from '@actect/viewer';
