// Hands control back to the LMS, after deep linking or a registration.
const form = document.querySelector("form#return");
if (form) form.submit();
else (opener ?? parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*");
