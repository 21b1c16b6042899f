// Runs before the page is drawn: applies the chosen theme, and tells the server the time zone.
{
  const { dataset } = document.documentElement;
  const zone = `rota_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`;
  if (!document.cookie.split("; ").includes(zone)) dataset.zoneIsNew = "yes";
  document.cookie = `${zone}; path=/; max-age=31536000; samesite=lax`;
  dataset.theme = localStorage.theme ?? "";
  // Until the other scripts arrive, a browser would send such a form's fields in the address.
  addEventListener("submit", (event) => event.target.matches("[data-api]") && event.preventDefault());
}
