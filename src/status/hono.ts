export { type Context, Hono, type MiddlewareHandler } from "hono";
export { getCookie, setCookie } from "hono/cookie";
export { html } from "hono/html";
