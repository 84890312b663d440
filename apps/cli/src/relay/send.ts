// For `import()`. Given the gateway's whole entry point, that would tie all its parts into one file of the bundle.
export { sendHttp } from '@actect/gateway/internal';
