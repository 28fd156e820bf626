channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - filelock==4.7.0
      - h5py==3.14.0
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numpy==2.4.6
      - pydantic==2.14.4
      - ruamel-yaml==0.19.1
      - scipy==1.17.1
      - umbridge==1.2.10
