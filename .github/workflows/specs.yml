# Runs the specs, keeps the JUnit file and writes the job summary.
# To use it in your own repository, change the line that installs opspec.
name: specs

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  specs:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install opspec
        # Elsewhere: pip install "opspec[triton] @ git+URL", with the URL of your copy of opspec
        run: pip install --constraint constraints.txt ".[triton]"
        env:
          # The runner has no GPU, and PyPI's torch brings several GB of CUDA libraries.
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      - name: Run the specs
        run: opspec run specs/ --junit junit.xml --markdown summary.md --html report.html
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('summary.md') != '' }}
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"
      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: opspec-reports
          path: |
            junit.xml
            report.html
