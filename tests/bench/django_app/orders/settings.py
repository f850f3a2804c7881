import os

SECRET_KEY = "only for the benchmark"
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "orders"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": "127.0.0.1",
        "PORT": os.environ.get("PGPORT", "5432"),
        "NAME": "shop",
        "USER": "shop",
        "PASSWORD": "shop",
    }
}
