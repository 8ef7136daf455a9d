export { StoreError, type ErrorCode } from './base/errors.js';
