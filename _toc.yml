format: jb-book
root: chapters/index
parts:
  - caption: Start here
    chapters:
      - file: chapters/how-to-run
  - caption: Principles
    chapters:
      - file: chapters/38-principles
      - file: labs/38a-principles
      - file: labs/38b-brain-models
  - caption: Training and testing
    chapters:
      - file: chapters/39-validation
      - file: labs/39a-validation
      - file: labs/39b-leakage
      - file: labs/39c-uncertainty
      - file: labs/39d-real-data
      - file: labs/39e-new-people
      - file: labs/39f-pain-signature
  - caption: Your own study
    chapters:
      - file: labs/your-study
      - file: chapters/checklist
      - file: chapters/validation
      - file: chapters/api
  - caption: Reference
    chapters:
      - file: chapters/instructors
      - file: chapters/differences
      - file: chapters/speed
      - file: chapters/glossary
      - file: chapters/references
      - file: chapters/licences
